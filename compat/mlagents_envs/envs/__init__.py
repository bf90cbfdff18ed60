"""The wrappers of Unity's releases, with their four-value protocol. The current ones are in `tf_trainers.gym`."""
