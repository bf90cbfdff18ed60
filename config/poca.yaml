# MA-POCA for agents that are paid as a group, such as the sandbox's Sacrifice or Unity's Dungeon Escape.
# Register the agents in a SimpleMultiAgentGroup, and rename `Sacrifice` to their Behavior Name.
behaviors:
  Sacrifice:
    trainer_type: poca
    hyperparameters:
      batch_size: 128
      buffer_size: 1024
      learning_rate: 1.0e-3
    network_settings:
      hidden_units: 64  # A multiple of 4.
      num_layers: 2
    reward_signals:
      extrinsic:
        gamma: 0.99
        strength: 1.0
    max_steps: 30000
    time_horizon: 64
    summary_freq: 5000
