"""Marks a report that no longer matches the config, the code or the trials. The next report replaces it."""

from robustsweep.sweep.store.paths import Store, replacing

_NOTICE = (
    b'<p id="out-of-date" role="alert" style="padding:1em;border:2px solid #b00020;background:#fdecea;'
    b'color:#5f0010"><b>This page is out of date.</b> The config, the code or the trials have changed since '
    b"it was made, so do not quote it. Run the sweep to its end to replace it.</p>"
)


def mark_page_out_of_date(store: Store) -> None:
    page = store.results / "report.html"
    if page.is_file() and _NOTICE not in (content := page.read_bytes()):
        with replacing(page) as partial:
            partial.write_bytes(content.replace(b"<body>", b"<body>\n" + _NOTICE, 1))


def is_page_out_of_date(store: Store) -> bool:
    page = store.results / "report.html"
    return page.is_file() and _NOTICE in page.read_bytes()
