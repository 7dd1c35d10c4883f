from winnow.cli import main

main(prog_name="winnow")
