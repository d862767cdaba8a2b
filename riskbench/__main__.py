from riskbench.cli import main

main()
