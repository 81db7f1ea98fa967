"""Answers in the form of Dakota's results files."""

import numpy as np
import pytest

from pdebench.models.command_answers import read_answer
from pdebench.models.pointwise import PointFailure, SetupFault

X = np.array([0.25, 0.75])
BOTH = ("lift", "drag")
LOGS = ["", "solver 2.1 starts\n12 iterations\n", "0.25 0.75\n", "[0.25 0.75]\n", "residual = 1e-9\n"]


@pytest.mark.parametrize("log", LOGS)
@pytest.mark.parametrize(
    ("text", "outputs", "values", "gradients"),
    [
        ("1.5 response_fn_1", None, 1.5, None),
        ("3 regions\n1.5 response_fn_1", None, 1.5, None),
        ("  -0.15D+01\tobj_fn\r\n\r\n", None, -1.5, None),
        ("0.15-101 f\n[ 0.1d+01 -0.2Q1 ]", None, 0.15e-101, [1, -2]),
        ("1.5 f1\n[1 2]\n[[ 3 4\n 4 5 ]]", None, 1.5, [1, 2]),
        ("1.5 f\n[ 1\n 2\n]\n0.7 cost", None, 1.5, [1, 2]),
        ("1.5 mass [1, 2]", None, 1.5, [1, 2]),
        ("1 lift\n2 drag", BOTH, [1, 2], None),
        ("2 Drag 1 LIFT", BOTH, [1, 2], None),
        ("2 drag\n9 moment\n1 lift\n[3 4]\n[9 9]\n[5 6]", BOTH, [1, 2], [[5, 6], [3, 4]]),
        ("2 drag\n[3 4]\n1 lift\n[5 6]", BOTH, [1, 2], [[5, 6], [3, 4]]),
        ("1 response_fn_1\n2 response_fn_2", BOTH, [1, 2], None),
        ("2 response_fn_2\n1 response_fn_1", ("f1", "f2"), [1, 2], None),
        ("1 obj_fn\n2 nln_ineq_con_1", BOTH, [1, 2], None),
        ("1 cl\n2 cd", ("f1", "f2"), [1, 2], None),
        ("3 e1\n2 d2\n1 2nd\n4 u[1]", ("2nd", "d2", "e1", "u[1]"), [1, 2, 3, 4], None),
        ("2 T\n1 t", ("t", "T"), [1, 2], None),
        ("7 steps\n1.5 f", ("steps",), 7, None),
    ],
)
def test_values_go_by_their_labels(log, text, outputs, values, gradients):
    f, slopes = read_answer(log + text, X, outputs)
    assert np.array_equal(f, values) and np.array_equal(slopes, gradients)


@pytest.mark.parametrize(
    ("text", "outputs", "values", "gradients"),
    [
        ("1.5 drag", None, 1.5, None),
        ("mesh read\n1.5 drag", None, 1.5, None),
        ("1.5\nresponse_fn_1", None, 1.5, None),
        ("1\n2", BOTH, [1, 2], None),
        ("1\n2\n[3 4]\n[5 6]\n[[1 0 0 1]]\n[[1 0 0 1]]", BOTH, [1, 2], [[3, 4], [5, 6]]),
        ("failure_load = 3", None, 3, None),
        ("100 triangles\n3.5", None, 3.5, None),
        ("1.5 (2,3)", None, 1.5, [2, 3]),
    ],
)
def test_labels_are_optional(text, outputs, values, gradients):
    f, slopes = read_answer(text, X, outputs, is_file=True)
    assert np.array_equal(f, values) and np.array_equal(slopes, gradients)


@pytest.mark.parametrize(
    ("text", "outputs", "message"),
    [
        ("1 lift\n2 drag", None, "labelled lift, drag. If those are outputs"),
        ("1 response_fn_1\n2 response_fn_2\n3 response_fn_3", None, "gave 3 values"),
        ("1 response_fn_1\n2", None, "gave 2 values"),
        ("1.0\n2.0 f2", None, "gave 2 values"),
        ("1 lift", BOTH, "should give lift, drag"),
        ("1 lift\n[3 4]", BOTH, "should give lift, drag"),
        ("1 cd\n2 cl\n[3 4]\n[5 6]", BOTH, "labelled cd, cl, but its outputs are lift, drag"),
        ("1 drag\n2 drag", BOTH, "labelled drag, drag"),
        ("1 drag", ("lift",), "labelled drag"),
        ("1 lift\n2 drag\n[3 4]", BOTH, "each value needs one"),
        ("1.5 f\n[ 2 ]", None, "gradients of 1 numbers"),
        ("1.5\n[ 2 ]", None, "gradients of 1 numbers"),
    ],
)
def test_another_number_of_outputs_is_a_fault_of_the_set_up(text, outputs, message):
    with pytest.raises(SetupFault, match=message):
        read_answer(text, X, outputs)


@pytest.mark.parametrize(
    "text",
    [
        *("fail", "FAIL\n0.0 f", "Fail 0.0 f", "fail: diverged\n1.5", "step 1\nFAILED\n0.0 f\n[0 0]"),
        *("3 errors", "f = 3.5\n0.02 seconds", "f = 3.5\n40 triangles", "0.0 fail"),
        *("step 7\n42\n response_fn_1", "******** f", "1.5 f\n[ 1\n2", "**** f\n[ 2 ]", ""),
    ],
)
def test_a_failure_or_a_log_is_no_answer(text):
    with pytest.raises(PointFailure) as failure:
        read_answer(text, X)
    assert not isinstance(failure.value, SetupFault)


def test_only_a_file_fails_by_its_first_four_letters():
    text = "Failed to load a plugin\n1.5 f"
    assert read_answer(text, X) == (1.5, None)
    with pytest.raises(PointFailure, match="reported a failure"):
        read_answer(text, X, is_file=True)
