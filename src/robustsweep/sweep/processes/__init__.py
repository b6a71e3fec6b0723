"""Child processes for trials: their time limit, their threads and their memory."""
