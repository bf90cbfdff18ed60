# For a game with a buffer sensor, such as the sandbox's Seek or Unity's Sorter.
# Attention needs no setting: the sensor switches it on. Rename `Seek` to your Behavior Name.
behaviors:
  Seek:
    trainer_type: ppo
    hyperparameters:
      batch_size: 128
      buffer_size: 1024
      learning_rate: 1.0e-3
    network_settings:
      hidden_units: 64
      num_layers: 2
    reward_signals:
      extrinsic:
        gamma: 0.5  # Each answer is paid at once. Most games want 0.99.
        strength: 1.0
    max_steps: 30000
    time_horizon: 64
    summary_freq: 5000
