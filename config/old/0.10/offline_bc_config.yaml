# Cloning in ML-Agents 0.6 to 0.12. demo_path is a recording of the game.
# python -m tf_trainers.sandbox.record --game balance --out demos/Balance.demo
# mlagents-learn offline_bc_config.yaml --env GAME --train
default:
    trainer: offline_bc
    batch_size: 64
    batches_per_epoch: 5
    learning_rate: 3.0e-4
    hidden_units: 128
    num_layers: 2
    use_recurrent: false
    sequence_length: 32
    memory_size: 256
    max_steps: 2000
    summary_freq: 500
    demo_path: demos/Balance.demo
