import resource

import pytest
import yaml

from robustsweep.core.errors import UserError
from robustsweep.sweep.study.config import load_config
from robustsweep.sweep.study.yaml_limits import within_limits

STUDY = "studies:\n  s: {model: neuron, p: %s, N: 200, d: 3, seeds: 2, schemes: oracle}\n"


def tower(first, each, levels, copies=10):
    """Anchors a0, a1, …, each made of copies of the one before."""
    lines = [first, *(each % ",".join([f"*a{level}"] * copies) for level in range(levels))]
    return "".join(f"x-{level}: &a{level} {line}\n" for level, line in enumerate(lines))


LISTS = tower("[1, 1]", "[%s]", 9)
PAST_A_LIMIT = {
    "unused aliases": (LISTS + STUDY % 0.9, "line 7: with its aliases written out"),
    "used aliases": (LISTS + STUDY % "*a9", "line 7: with its aliases written out"),
    "merges": (tower("{a: 1}", "{<<: [%s]}", 9) + STUDY % 0.9, "line 7: with its aliases written out"),
    "long text": (tower("a" * 20_000, "[%s]", 2) + STUDY % 0.9, "line 3: with its aliases written out"),
    "brackets": (STUDY % ("[" * 2000 + "]" * 2000), "line 2: values are nested more than 100 deep"),
    "chain": (tower("[1]", "[%s]", 2000, copies=1), "line 100: values are nested more than 100 deep"),
    "cycle": (STUDY % "&r [*r]", r"line 2: the alias \*r stands inside"),
    "decimal": (STUDY % ("9" * 5000), "line 2: a number has more than 100 digits"),
    "hexadecimal": (STUDY % ("0x" + "f" * 5000), "line 2: a number has more than 100 digits"),
    "base 60": (STUDY % ("1" + ":59" * 5000), "line 2: a number has more than 100 digits"),
    "tagged": (STUDY % f"!!int ' {'9' * 5000}'", "line 2: a number has more than 100 digits"),
    "refused by libyaml": ('x-a: "\\ud800"\n' + LISTS, "line 8: with its aliases written out"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_config_past_a_limit_is_refused_with_its_line(name, tmp_path):
    text, message = PAST_A_LIMIT[name]
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(UserError, match=f"c.yaml: {message}"):
        load_config([tmp_path / "c.yaml"])


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda size: "[" * size + "]" * size, 100),
        (lambda size: "9" * size, 100),
        (lambda size: f"[&a {'a' * 999}{', *a' * size}]", 998),
    ],
    ids=["depth", "digits", "characters"],
)
def test_the_limits_are_where_the_reference_says(make, limit):
    assert yaml.safe_load(within_limits(make(limit).encode())) == yaml.safe_load(make(limit))
    with pytest.raises(UserError):
        within_limits(make(limit + 1).encode())


@pytest.mark.parametrize("command", [("robustsweep", "plan"), ("snakemake", "--cores", "1")], ids=" ".join)
def test_the_commands_refuse_within_a_gigabyte(study, command):
    study.write("config/config.yaml", PAST_A_LIMIT["merges"][0])
    output = study.run(
        *command, ok=False, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
    )
    assert "config/config.yaml: line 7: with its aliases written out" in output
    assert "Traceback" not in output
