"""The commands: cut the genome into chunks, run the models, write the results."""
