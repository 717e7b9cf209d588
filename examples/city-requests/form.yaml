name: city-form
model: none
reads: [district]
review:
  max_error: 0.05
  watch: [пожар, загореться, дым, задымление, взрыв, взорваться, без сознания, потерять сознание, граната]
questions:
  topic:
    column: label
    options:
      roads: ямы и ремонт дорог и тротуаров
      heating: отопление, холодные батареи
      water: водоснабжение и канализация
      waste: вывоз мусора и свалки
      lighting: уличное освещение, фонари
      lifts: неисправный лифт
      greenery: деревья, кусты и газоны
      gas: запах газа, газоснабжение
    review: {always: [gas]}
  executor:
    options:
      networks: коммунальные сети
      housing: жилищная служба
      east: благоустройство восточных районов
      west: благоустройство западных районов
