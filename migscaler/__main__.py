from migscaler.cli import main

main()
