constexpr int WIDTH = 32;
