from kernelyard.cli import main

main()
