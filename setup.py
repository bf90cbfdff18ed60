"""The package. Tool settings are in pyproject.toml."""

import re
from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent
SOURCE_ROOTS = {".": "tf_trainers*", "compat": "*", "tools": "mlagents_migrate*"}  # Each with the packages it ships.

folders = {
    package: Path(root, *package.split(".")).as_posix()
    for root, pattern in SOURCE_ROOTS.items()
    for package in find_packages(HERE / root, include=[pattern])
}
version = re.findall(r'__version__ = "(.+)"', (HERE / "tf_trainers/__init__.py").read_text(encoding="utf-8"))[0]

setup(
    name="tf-trainers",
    version=version,
    description="A TensorFlow trainer for Unity ML-Agents games of every era",
    python_requires=">=3.10",
    classifiers=[f"Programming Language :: Python :: 3.{minor}" for minor in range(10, 14)],
    packages=list(folders),
    package_dir={package: folder for package, folder in folders.items() if "." not in package},
    package_data={"tf_trainers.sandbox": ["configs/*.yaml"]},
    install_requires=[
        "attrs>=23.1",
        "cattrs>=23.2",
        "filelock>=3.12",
        "grpcio>=1.62",
        "h5py>=3.11",
        "libcst>=1.4",
        "numpy>=1.26,<2.6",  # TensorFlow 2.22 sets no limit, and fails to import beside 2.6.
        "onnx>=1.17",
        "onnxruntime>=1.19",
        "pillow>=10.1",
        "protobuf>=5.28",
        "psutil>=6.0",
        "pyyaml>=6.0",
        "rich>=13.7",
        "ruamel.yaml>=0.18",
        "tensorboard>=2.20",
        "tensorflow>=2.20",
        "tf2onnx>=1.17",
        "tree-sitter>=0.25",
        "tree-sitter-c-sharp>=0.25",
    ],
    extras_require={
        "gym": ["gymnasium>=1.1", "pettingzoo>=1.24"],
        "gpu": ["tensorflow[and-cuda]>=2.20; sys_platform == 'linux'"],
        "mpi": ["mpi4py>=4.1"],
        "dev": [
            "build>=1.2",
            "hypothesis>=6.100",
            "import-linter>=2.18",
            "matplotlib>=3.8",  # For the photograph that one benchmark shows.
            "mpi4py>=4.1",
            "mpich>=4.3; sys_platform != 'win32'",  # A library and an mpiexec for the tests.
            "mypy>=1.11",
            "pytest>=8.0",
            "pytest-xdist>=3.5",
            "ruff>=0.8",
            "types-protobuf",
            "types-pyyaml",
        ],
    },
    entry_points={
        "console_scripts": [
            "mlagents-learn = tf_trainers.cli.learn:main",
            "mlagents-run-experiment = tf_trainers.cli.learn:run_experiment",
            "tf-trainers = tf_trainers.cli.main:main",
            "mlagents-migrate = mlagents_migrate.cli:main",
        ]
    },
)
