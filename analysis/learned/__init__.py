"""The learned models: a frozen backbone, and small readouts that were fitted to fixations.

``files`` and ``hashes`` load without PyTorch, which is an extra.
"""
