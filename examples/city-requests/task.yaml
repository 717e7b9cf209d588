name: city-requests
type: choice
options:
  roads: ямы и ремонт дорог и тротуаров
  heating: отопление, холодные батареи
  water: водоснабжение и канализация
  waste: вывоз мусора и свалки
  lighting: уличное освещение, фонари
  lifts: неисправный лифт
  greenery: деревья, кусты и газоны
  gas: запах газа, газоснабжение
model: cross-encoder/mmarco-mMiniLMv2-L12-H384-v1
review:
  max_error: 0.05
  always: [gas]
  watch: [пожар, загореться, дым, задымление, взрыв, взорваться, без сознания, потерять сознание, граната]
