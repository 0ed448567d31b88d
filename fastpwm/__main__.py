from fastpwm.cli.main import main

main()
