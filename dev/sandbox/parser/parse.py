"""Runs command lines through Dynamo's and vLLM's own parsers.

Reads a JSON list of {command, env}. Writes a JSON list with null for each that is accepted, or else the refusal.
"""

import contextlib
import io
import logging
import os
import sys
from unittest import mock

from programs import answer_each, parser_for


def refusal(line):
    parse, argv = parser_for(line["command"])
    said = io.StringIO()
    errors = logging.StreamHandler(said)
    errors.setLevel(logging.ERROR)
    logging.root.addHandler(errors)
    try:
        with mock.patch.dict(os.environ, line["env"]), mock.patch.object(sys, "argv", argv), contextlib.redirect_stderr(said):
            parse()
    except SystemExit:
        return said.getvalue().split("error: ")[-1].strip()
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    finally:
        logging.root.removeHandler(errors)
    return None


answer_each(refusal)
