import pytest

from tests.sample_policies import SAMPLES
from tf_trainers.errors import ExportError
from tf_trainers.saving.export import kind_for, refusals

PACKAGES = [
    (0, 6, 0),
    (0, 13, 0),
    (0, 14, 0),
    (0, 15, 0),
    (1, 6, 0),
    (1, 7, 0),
    (1, 9, 1),
    (2, 0, 1),
    (2, 3, 0),
    (3, 0, 0),
]


@pytest.mark.parametrize(
    ("name", "made_for", "suffix", "first", "last"),
    [
        ("clipped", (1, 0, 8), ".onnx", (0, 14, 0), (3, 0, 0)),
        ("resnet", (1, 0, 8), ".onnx", (0, 15, 0), (3, 0, 0)),
        ("hybrid", (1, 9, 1), ".onnx", (1, 7, 0), (3, 0, 0)),
        ("clipped", (3, 0, 0), ".ONNX", (2, 0, 1), (3, 0, 0)),
        ("memory", (2, 0, 1), ".onnx", (2, 0, 1), (3, 0, 0)),
        ("resnet", (2, 0, 1), ".nn", (0, 13, 0), (2, 3, 0)),
        ("memory", (1, 0, 8), ".nn", (0, 13, 0), (1, 9, 1)),
        ("hybrid-memory", (1, 9, 1), ".nn", (1, 7, 0), (1, 9, 1)),
    ],
)
def test_which_packages_load_a_file(name, made_for, suffix, first, last):
    kind = kind_for(SAMPLES[name], made_for, suffix)
    assert [package for package in PACKAGES if not refusals(kind, package)] == [
        p for p in PACKAGES if first <= p <= last
    ]


@pytest.mark.parametrize(
    ("name", "package", "suffix", "reason"),
    [
        ("memory", (1, 9, 1), ".onnx", "1.9.1 .* with memory work from package 2.0 on"),
        ("memory", (2, 0, 1), ".nn", "with memory are refused"),
        ("clipped", (3, 0, 0), ".nn", "not read from package 3.0 on"),
        ("hybrid", (1, 6, 0), ".onnx", "hybrid actions"),
        ("clipped", (2, 0, 1), ".zip", "must end in .onnx or .nn"),
    ],
)
def test_a_file_that_cannot_work_is_refused_with_the_reason(name, package, suffix, reason):
    with pytest.raises(ExportError, match=reason):
        kind_for(SAMPLES[name], package, suffix)
