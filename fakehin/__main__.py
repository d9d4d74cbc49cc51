from fakehin.cli import main

main()
