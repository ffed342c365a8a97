"""What every folder needs: checks, messages, memory, compilation, workers, block sizes."""
