"""A trial run: the walk on real tensors, with the file's own weights and samples. torch never loads the file."""
