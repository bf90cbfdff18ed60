behaviors:
  Maze:
    trainer_type: ppo
    hyperparameters: {batch_size: 128, buffer_size: 1024, learning_rate: 0.001}
    network_settings: {hidden_units: 64, num_layers: 2}
    reward_signals:
      extrinsic: {gamma: 0.99, strength: 1.0}
    max_steps: 100000
    time_horizon: 64
    summary_freq: 10000
environment_parameters:
  distance:
    curriculum:
      - name: From5
        value: 5
        completion_criteria: {measure: reward, behavior: Maze, threshold: 0.8, min_lesson_length: 100}
      - name: From12
        value: 12
        completion_criteria: {measure: reward, behavior: Maze, threshold: 0.8, min_lesson_length: 100}
      - name: From19
        value: 19
        completion_criteria: {measure: reward, behavior: Maze, threshold: 0.8, min_lesson_length: 100}
      - name: FromTheStart
        value: 26
