from annot.cli import run

run()
