"""The recipe's model script on real files. PyTorch takes 5 GB, so it is not among the dev tools."""

import runpy
import sys
from pathlib import Path

import pytest

torch = pytest.importorskip("torch", reason="NO PYTORCH here: no TorchScript file was read")
ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "model-harness"))
from wheelforge_model import Input, ModelError  # noqa: E402

CHECK = runpy.run_path(str(ROOT / "recipes" / "torch" / "model_check.py"))
TOKENS = torch.tensor([[2, 0, 1]])
TABLE = torch.nn.Embedding.from_pretrained(torch.arange(6.0).reshape(3, 2))


class Sums(torch.nn.Module):
    def forward(self, rows: list[torch.Tensor], times: int, plus: float = 0.5):
        return {"sums": [(row.sum() * times + plus).to(torch.bfloat16) for row in rows]}


class TakesMap(torch.nn.Module):
    def forward(self, named: dict[str, torch.Tensor]):
        return named["x"]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "modèle 1.pt"


def test_a_traced_model_knows_its_inputs(file):
    torch.jit.trace(TABLE, TOKENS).save(file)
    assert CHECK["inputs"](file) == [Input("input", "int64", None, [1, 3])]
    session = CHECK["load"](file, "cpu", {"input": TOKENS.numpy()})
    assert session.answer["output"].tolist() == [[[4, 5], [0, 1], [2, 3]]]
    assert session.taken == ["aten::embedding"]


def test_a_scripted_model_takes_lists_and_numbers(file):
    torch.jit.script(Sums()).save(file)
    assert CHECK["inputs"](file) == [Input("rows", None, None), Input("times", "int64", [])]
    feed = {"rows": TOKENS.numpy(), "times": torch.tensor(2).numpy()}
    assert CHECK["load"](file, "cpu", feed).answer == {"output": {"sums": [6.5]}}


def test_inputs_that_do_not_suit_are_named(file):
    torch.jit.script(TABLE).save(file)
    with pytest.raises(ModelError, match="scalar types: Long, Int") as caught:
        CHECK["load"](file, "cpu", {"input": TOKENS.float().numpy()})
    assert "input: float32[1, 3]" in caught.value.remedy


def edited(edit):
    return lambda file: file.write_bytes(edit(torch.jit.script(TABLE).save_to_buffer()))


@pytest.mark.parametrize(
    ("write", "said"),
    [
        (lambda file: torch.save(TABLE.state_dict(), file), "is not TorchScript"),
        (
            lambda file: torch.save(TABLE, file, _use_new_zipfile_serialization=False),
            "is not Torch",
        ),
        (lambda file: torch.jit.script(TakesMap()).save(file), r"'named' is a Dict\[str, Tensor\]"),
        (edited(lambda data: data[:-900]), "is cut short"),
        (edited(lambda data: data.replace(TABLE.weight.numpy().tobytes(), bytes(24))), "damaged"),
    ],
)
def test_a_bad_file_is_named(file, write, said):
    write(file)
    with pytest.raises(ModelError, match=said):
        CHECK["inputs"](file)
