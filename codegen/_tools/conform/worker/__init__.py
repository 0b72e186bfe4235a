"""What runs in a worker process, next to torch and the backend under test."""
