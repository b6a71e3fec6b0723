"""The judge, which turns a study's cells and claims into verdicts, and the tables that need no claim."""
