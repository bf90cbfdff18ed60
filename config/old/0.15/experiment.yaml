# ML-Agents 0.14 to 0.16: flags and config in one file. Add env_path to launch a built game.
# mlagents-run-experiment experiment.yaml
run_id: balance-experiment
train_model: true
seed: 1
save_freq: 5000
trainer_config:
    Balance:
        trainer: ppo
        batch_size: 64
        buffer_size: 12000
        beta: 1.0e-3
        epsilon: 0.2
        lambd: 0.99
        learning_rate: 3.0e-4
        learning_rate_schedule: linear
        num_epoch: 3
        hidden_units: 128
        num_layers: 2
        normalize: true
        vis_encode_type: simple
        use_recurrent: false
        sequence_length: 64
        memory_size: 128
        max_steps: 2.0e5
        time_horizon: 1000
        summary_freq: 12000
        reward_signals:
            extrinsic:
                strength: 1.0
                gamma: 0.99
curriculum_config:
    Balance:
        measure: progress
        thresholds: [0.2, 0.5]
        min_lesson_length: 20
        signal_smoothing: true
        parameters:
            height: [1.0, 2.0, 4.0]
