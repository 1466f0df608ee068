"""Print whether the kernels are compiled, and then what they make of each line of a file."""

import json
import sys
from pathlib import Path

from guardrail import Guard
from guardrail.kernel import is_compiled

if __name__ == "__main__":
    payloads = [each.encode("latin-1") for each in json.loads(Path(sys.argv[1]).read_text())]
    print(is_compiled())
    for guard, channel in ((Guard(), "user"), (Guard(), "document"), (Guard("logs"), "user")):
        for each in guard.check_many(payloads, channel=channel):
            print(ascii((each, each.output, each.review_copy and each.review_copy.text)))
