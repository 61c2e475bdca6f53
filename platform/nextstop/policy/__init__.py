"""The Q-learning policy: its head, reward, loss and replay."""
