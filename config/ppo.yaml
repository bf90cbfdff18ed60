# PPO for a small control task, such as the sandbox's Balance or Unity's 3DBall.
# Rename `Balance` to the Behavior Name in your agent's Behavior Parameters.
#
#   mlagents-learn config/ppo.yaml
#   python -m tf_trainers.sandbox --game balance    # In a second terminal, in place of Unity's Play button.
behaviors:
  Balance:
    trainer_type: ppo
    hyperparameters:
      batch_size: 64
      buffer_size: 12000
      learning_rate: 3.0e-4
      learning_rate_schedule: linear
      beta: 0.001
      epsilon: 0.2
      lambd: 0.99
      num_epoch: 3
    network_settings:
      normalize: true
      hidden_units: 128
      num_layers: 2
    reward_signals:
      extrinsic:
        gamma: 0.99
        strength: 1.0
    max_steps: 200000
    time_horizon: 1000
    summary_freq: 12000
