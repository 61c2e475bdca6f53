# The kind of a category, by the words that its name ends with: `restaurant` covers "Thai Restaurants". The longest
# ending wins, so "Doctor's Office" is medical and not work. An entry that starts with = must be the whole name.
# Case, accents, punctuation and plurals do not matter. The settings `privacy.kinds.KIND` win over this table.
home: [
  home, residence, residential, residential building, residential area, residential complex, dwelling, domicile,
  household, apartment, apt, apartment building, apartment complex, apartment block, condo, condominium,
  condominium complex, housing, housing development, housing complex, housing estate, townhouse, town house, bungalow,
  dorm, dormitory, residence hall, assisted living, trailer park, mobile home park, home office, home address,
  private address, private property, private place, private house, family house, detached house, beach house,
  lake house, summer house, friend house, parent house, fraternity house, sorority house, safe house,
  homeless shelter, women shelter, =house, =flat, =villa, =cottage, =my house, =my place, =my flat,
  =casa, =hogar, =vivienda, =apartamento, =residencia, =maison, =appartement, =appartamento, =abitazione, =zuhause,
  =haus, =wohnung, =wohnhaus, =thuis, =huis, =дом, =квартира, =自宅, =住宅, =家, =집,
]
medical: [
  medical, medical center, medical centre, medical lab, health center, health centre, healthcare, health care,
  health and medicine, health and medical, hospital, clinic, doctor, doctor office, physician, dentist, dentist office,
  emergency room, urgent care, urgent care center, therapist, psychologist, psychiatrist, mental health, rehab,
  rehabilitation center, hospice, pharmacy, drugstore, optometrist, chiropractor, funeral home, cemetery,
]
religious: [
  church, cathedral, chapel, mosque, synagogue, temple, shrine, monastery, convent, gurdwara, kingdom hall,
  prayer room, spiritual center, spiritual centre, worship, religious, religious organization, religious center,
]
work: [
  office, office building, office park, business park, industrial park, industrial estate, work, workplace, coworking,
  coworking space, factory, warehouse, design studio, tech startup, conference room, meeting room, military base,
  corporate cafeteria, recycling facility, professional and other place,
]
school: [
  school, preschool, kindergarten, daycare, day care, college, university, campus, academic building, classroom,
  student center, college library, college cafeteria, college gym, college lab, education,
]
transit: [
  station, subway, metro, train, tram, light rail, railway, bus, bus stop, bus line, tram stop, platform, terminal,
  airport, airport gate, airport lounge, travel lounge, plane, ferry, taxi, taxi stand, transit, transport,
  transportation, general travel, rental car location, car rental, moving target,
]
road: [road, street, highway, motorway, intersection, bridge, tunnel, toll booth, toll plaza, rest area, gas station,
  petrol station, charging station, fuel]
parking: [parking, parking lot, parking garage, car park, park and ride]
bank: [bank, atm, credit union, currency exchange, financial or legal service]
government: [
  government, government building, government office, city hall, town hall, courthouse, court house, capitol building,
  embassy, consulate, post office, police, police station, fire station,
]
lodging: [hotel, motel, hostel, resort]
venue: [
  restaurant, diner, bistro, brasserie, trattoria, pizzeria, steakhouse, steak house, noodle house, tea house,
  coffee house, coffeehouse, public house, opera house, cafe, cafeteria, coffee, tea room, bakery, deli, delicatessen,
  bodega, joint, grill, buffet, eatery, food, fast food, food truck, food court, dining, dining and drinking,
  food and drink, pizza, sushi, ramen, burger, ice cream, dessert, breakfast spot, pizza place, burrito place,
  taco place, salad place, sandwich place, snack place, soup place, takeaway, bar, pub, gastropub, tavern, brewery,
  winery, distillery, beer garden, lounge, speakeasy, nightclub, night club, comedy club, jazz club, nightlife,
  nightlife spot, karaoke,
  shop, store, home store, home goods store, home improvement store, home and garden, bookstore, bookshop, boutique,
  market, supermarket, grocery, mall, shopping, shopping center, shopping centre, retail, kiosk, florist, butcher,
  garden center, garden centre, dealership, salon, barber, barbershop, hairdresser, spa, tattoo parlor, laundromat,
  laundry service,
  park, playground, plaza, square, garden, beach, trail, campground, marina, harbor, harbour, pier, scenic lookout,
  viewpoint, zoo, aquarium, gym, fitness, fitness center, fitness centre, yoga studio, pool, pool hall, bowling alley,
  golf course, rink, stadium, arena, racetrack, sports center, sports centre, athletic and sport,
  museum, gallery, library, theater, theatre, cinema, multiplex, concert hall, music venue, performing arts venue,
  convention center, arcade, casino, fair, entertainment, attraction, monument, landmark, historic site,
]
area: [=neighborhood, =neighbourhood, =city, =town, =village, =county, =state, =country, =island, =building]
