"""Reads and writes YAML 1.2, in which `050` is fifty, `no` is text, and a repeated key is an error."""

import io
import sys
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from robustsweep.core.errors import UserError
from robustsweep.core.options import parse_number


class _Constructor(SafeConstructor):
    def construct_number(self, node: Any) -> Any:
        """Read `2e4` as a count, as `20000` is."""
        number = parse_number(node.value)
        return self.construct_yaml_float(node) if isinstance(number, str) else number


_Constructor.add_constructor("tag:yaml.org,2002:float", _Constructor.construct_number)
# No key takes a date, and 2024-01-31 is a fair name for a study or a folder.
_Constructor.add_constructor("tag:yaml.org,2002:timestamp", _Constructor.construct_yaml_str)


def format_yaml(value: Any) -> str:
    """Write a value on one line, with its keys in their order."""
    writer, text = YAML(typ="safe", pure=True), io.StringIO()
    writer.default_flow_style, writer.width = True, sys.maxsize
    writer.representer.sort_base_mapping_type_on_output = False
    writer.dump(value, text)
    return text.getvalue().strip()


def parse_yaml(text: bytes | str) -> Any:
    reader = YAML(typ="safe", pure=True)
    reader.Constructor = _Constructor
    try:
        return reader.load(text)
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        if isinstance(error, DuplicateKeyError):
            raise UserError(
                f"line {line} repeats a key, so it is given twice. Rename or remove one."
            ) from None
        if "\N{NO-BREAK SPACE}".encode() in (text if isinstance(text, bytes) else text.encode()):
            raise UserError(
                f"line {line} is not valid YAML. The file holds no-break spaces, as text from "
                "a web page may. Replace them with plain spaces."
            ) from None
        raise UserError(
            f"line {line} is not valid YAML: {error.problem}. Check brackets, and indent with spaces."
        ) from None
    except AssertionError:  # how ruamel.yaml refuses a line such as %YAML 1.3
        raise UserError("this version of YAML is unknown. Remove the line that starts with %YAML.") from None
    except YAMLError:
        raise UserError("this is not UTF-8 text. Save it as UTF-8.") from None
