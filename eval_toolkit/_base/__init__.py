"""What every layer needs: argument checks, stable values, safe writes, progress bars."""
