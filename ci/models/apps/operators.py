"""Repeats calls of PyTorch's operators, and reports those whose answer is not the recorded one."""

import json
import operator
import warnings

import torch


def call(name, arguments, keywords):
    return operator.attrgetter(name)(torch)(*arguments, **keywords)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    cases, wrong = torch.load("cases.pt", weights_only=False), {}
    for name, arguments, keywords, expected in cases:
        try:
            found = call(name, arguments, keywords)
            torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-4, equal_nan=True)
        except Exception as error:
            wrong[name] = " ".join(str(error).split())[:200]
    print(json.dumps(wrong))
