# Soft actor-critic on the built-in Balance game. It nears the best score, 100, within about 50,000 steps.
#
#   mlagents-learn config/sac.yaml
#   python -m tf_trainers.sandbox --game balance    # In a second terminal, in place of Unity's Play button.
behaviors:
  Balance:
    trainer_type: sac
    hyperparameters:
      batch_size: 64
      buffer_size: 200000
      learning_rate: 0.0003
      steps_per_update: 10  # One gradient step for every ten agent steps.
      init_entcoef: 0.5
      save_replay_buffer: true  # So that --resume goes on with the same experience.
    network_settings:
      normalize: true
      hidden_units: 64
      num_layers: 2
    max_steps: 100000
    time_horizon: 1000
    summary_freq: 12000
