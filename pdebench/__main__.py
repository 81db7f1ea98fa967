"""python -m pdebench"""

from pdebench.cli.main import main

main()
