# For a game with a goal signal, such as the sandbox's Goal or Unity's GridWorld.
# Set the sensor's Observation Type to Goal Signal, and rename `Goal` to your Behavior Name.
behaviors:
  Goal:
    trainer_type: ppo
    hyperparameters:
      batch_size: 128
      buffer_size: 1024
      learning_rate: 1.0e-3
    network_settings:
      hidden_units: 64
      num_layers: 2
      goal_conditioning_type: hyper  # With none, the goal is an ordinary observation and the network is far smaller.
    reward_signals:
      extrinsic:
        gamma: 0.5  # Each answer is paid at once. Most games want 0.99.
        strength: 1.0
    max_steps: 40000
    time_horizon: 64
    summary_freq: 5000
