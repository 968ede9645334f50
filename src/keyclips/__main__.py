from keyclips.cli import main

main()
