"""Marks a report that no longer matches the config, the code or the trials. The next report replaces it."""

from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.writing import replacing

_MARK = b'id="out-of-date"'
_NOTICE = (
    b"<p " + _MARK + b' role="alert" style="padding:1em;border:2px solid #b00020;background:#fdecea;'
    b'color:#5f0010"><b>This page is out of date.</b> The config, the code, or something that the trials use '
    b"has changed since it was made, so do not quote it. Run the sweep to its end to replace it.</p>"
)


def mark_page_out_of_date(store: Store) -> None:
    if store.page.is_file() and _MARK not in (content := store.page.read_bytes()):
        with replacing(store.page) as partial:
            partial.write_bytes(content.replace(b"<body>", b"<body>\n" + _NOTICE, 1))


def is_page_out_of_date(store: Store) -> bool:
    return store.page.is_file() and _MARK in store.page.read_bytes()
