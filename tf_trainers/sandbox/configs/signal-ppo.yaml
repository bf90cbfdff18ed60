behaviors:
  Signal:
    trainer_type: ppo
    hyperparameters: {batch_size: 64, buffer_size: 512, learning_rate: 0.001}
    network_settings: {hidden_units: 64, num_layers: 2, vis_encode_type: simple}
    reward_signals:
      extrinsic: {gamma: 0.5, strength: 1.0}
    max_steps: 20000
    time_horizon: 64
    summary_freq: 2000
