# A curriculum for the built-in Maze game, whose only reward lies 26 cells down a winding corridor.
# Episodes start near the end, and further back each time the agents succeed.
#
#   mlagents-learn config/curriculum.yaml
#   python -m tf_trainers.sandbox --game maze    # In a second terminal, in place of Unity's Play button.
behaviors:
  Maze:
    trainer_type: ppo
    hyperparameters:
      batch_size: 128
      buffer_size: 1024
      learning_rate: 0.001
    network_settings:
      hidden_units: 64
    max_steps: 100000
    summary_freq: 10000

environment_parameters:
  distance:
    curriculum:
      - name: Near
        value: 5
        completion_criteria: &mostly_wins
          behavior: Maze
          measure: reward
          threshold: 0.8
          min_lesson_length: 100
      - name: Halfway
        value:
          sampler_type: uniform
          sampler_parameters: {min_value: 8, max_value: 14}
        completion_criteria: *mostly_wins
      - name: Far
        value: 19
        completion_criteria: *mostly_wins
      - name: WholeWay
        value: 26
