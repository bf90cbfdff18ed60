# Curiosity on the built-in Maze game, whose only reward lies 26 cells down a winding corridor.
#
#   mlagents-learn config/curiosity.yaml
#   python -m tf_trainers.sandbox --game maze    # In a second terminal, in place of Unity's Play button.
behaviors:
  Maze:
    trainer_type: ppo
    hyperparameters:
      batch_size: 128
      buffer_size: 512
      learning_rate: 0.001
    network_settings:
      hidden_units: 64
    reward_signals:
      extrinsic:
        strength: 1.0
      curiosity:
        strength: 0.1
        learning_rate: 0.001
        network_settings:
          hidden_units: 64
    max_steps: 100000
    summary_freq: 10000
