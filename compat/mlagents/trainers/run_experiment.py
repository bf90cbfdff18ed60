from tf_trainers.cli.learn import run_experiment as main

if __name__ == "__main__":
    main()
