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
    python_requires=">=3.14",
    classifiers=["Programming Language :: Python :: 3.14"],
    packages=list(folders),
    package_dir={package: folder for package, folder in folders.items() if "." not in package},
    package_data={"tf_trainers.sandbox": ["configs/*.yaml"]},
    install_requires=[
        "attrs>=26.2",
        "cattrs>=26.2",
        "filelock>=4.7",
        "grpcio>=1.86",
        "h5py>=3.15",
        "imagecodecs>=2027.1.1",
        "libcst>=1.10",
        "numpy>=2.5,<2.6",  # TensorFlow 2.22 sets no limit, and fails to import beside 2.6.
        "onnx>=1.24",
        "onnxruntime>=1.32",
        "pillow>=13.1",
        "protobuf>=7.37",
        "psutil>=7.2",
        "pyyaml>=6.0",
        "rich>=15.0",
        "ruamel.yaml>=0.19",
        "tensorboard>=2.22",
        "tensorflow>=2.22",
        "tf2onnx>=1.18",
        "tree-sitter>=0.27",
        "tree-sitter-c-sharp>=0.25",
    ],
    extras_require={
        "gym": ["gymnasium>=1.4", "pettingzoo>=1.28"],
        "gpu": ["tensorflow[and-cuda]>=2.22; sys_platform == 'linux'"],
        "mpi": ["mpi4py>=4.1"],
        "dev": [
            "build>=1.6",
            "hypothesis>=6.179",
            "import-linter>=2.18",
            "matplotlib>=3.11",  # For the photograph that one benchmark shows.
            "mpi4py>=4.1",
            "mpich>=5.0; sys_platform != 'win32'",  # A library and an mpiexec for the tests.
            "mypy>=2.5",
            "pytest>=9.2",
            "pytest-xdist>=3.9",
            "ruff>=0.17",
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
