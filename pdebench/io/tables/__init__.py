"""Tables of finished runs, files of bounds, and lists of points.

`load` takes a file through these steps:

1. `text_rows` splits it into cells, with `workbook`, `comsol` and `tecplot` for those formats.
2. `header` finds the names and the first run, and `table` makes a matrix of the numbers in the `cells`.
3. `roles` tells inputs, outputs and `gradients` apart, by the user's `columns` and `bounds`.
4. `rows` refuses or drops the rows that cannot be used.
"""
