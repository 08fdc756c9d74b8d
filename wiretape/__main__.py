from wiretape.cli import main

main()
