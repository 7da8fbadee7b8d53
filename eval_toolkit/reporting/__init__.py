"""From folds and tables to the text of a paper."""
