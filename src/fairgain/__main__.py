from fairgain.cli import main

main()
