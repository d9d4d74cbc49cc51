"""Words that make no claim: grammar and pleasantries, in English and Spanish."""

from string import ascii_lowercase

_GRAMMAR = """
about after again all also am an and any are aren as at be because been before being both but by can could
did didn do does doesn don down each for from had has have having he her here hers him his how if in into is
isn it its just let ll me might mine much must my myself no not now of off on once only or other our ours out
over re same she should so some such than that the their them then there these they this those through to too
up us ve very was wasn we were what when where which while who whom why will with would you your yours
al algo como con cómo cual cuando de del desde donde el ella ellas ellos en era es esa ese eso esta estamos
estar estas este esto estos estoy está están estás fue ha han hasta hay la las le les lo los mi mis mucha
muchas mucho muchos muy más nos nosotros nuestra nuestras nuestro nuestros os para pero por que qué se sea ser
si sin sobre son soy su sus sí también te ti toda todas todo todos tu tus tú un una unas unos usted ustedes
ya yo
"""
_PLEASANTRIES = """
afternoon amazing anniversary appreciate awesome beautiful best birthday bless blessed blessings bye celebrate
cheers christmas congrats congratulations day dear delighted easter enjoy evening everybody everyone excited
families family fantastic folks friday friend friends fun gentlemen glad good goodbye goodnight grateful great
greetings guys happy hello hey hi holiday holidays honor honored honour honoured hope joy joyful kind ladies
lol love loved lovely luck meet merry monday morning new nice night ok okay ones peaceful please pleasure
prayers proud regards safe saturday season see sincerely soon sorry sunday thank thanks thanksgiving thoughts
thursday today tomorrow tonight tuesday warm warmest wednesday week weekend welcome well wish wishes wishing
wonderful wow year yes
abrazo abrazos adiós amigas amigos año bendiciones bien bienvenida bienvenido bienvenidos bonita bonito buen
buena buenas bueno buenos cumpleaños deseo deseos día días excelente familia favor felices felicidades feliz
fiestas fin gracias hola hoy mañana navidad noche noches nuevo pronto próspero querida querido queridos saludo
saludos semana suerte tarde tardes
"""
PLEASANTRIES = _PLEASANTRIES.split()
GRAMMAR = [*_GRAMMAR.split(), *ascii_lowercase]
SMALL_TALK = GRAMMAR + PLEASANTRIES
