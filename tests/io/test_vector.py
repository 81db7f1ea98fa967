import pytest

from pdebench.io.vector import read_vector


@pytest.mark.parametrize("text", ["[0.5, -1.25]", "# x, from NumPy\n0.5\n-1.25\n", '"0.5";"−1.25"\r\n'])
def test_every_spelling_of_a_file_gives_the_same_point(tmp_path, text):
    (path := tmp_path / "x.txt").write_text(text, encoding="utf-8")
    assert read_vector(path, 2).tolist() == [0.5, -1.25]
