"""Speed, memory, balance and error rates. Run each module with `python -m`."""
