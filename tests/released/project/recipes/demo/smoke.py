import demo

assert demo.answer == 42
