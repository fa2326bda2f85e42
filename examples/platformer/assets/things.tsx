<?xml version="1.0" encoding="UTF-8"?>
<tileset version="1.8" name="things" tilewidth="48" tileheight="48" tilecount="8" columns="0" objectalignment="center">
 <grid orientation="orthogonal" width="1" height="1"/>
 <tile id="0" type="fox">
  <image width="26" height="24" source="icons/fox.png"/>
 </tile>
 <tile id="1" type="beetle">
  <image width="18" height="14" source="icons/beetle.png"/>
 </tile>
 <tile id="2" type="coin">
  <image width="12" height="12" source="icons/coin.png"/>
 </tile>
 <tile id="3" type="checkpoint">
  <image width="34" height="32" source="icons/checkpoint.png"/>
 </tile>
 <tile id="4" type="goal">
  <image width="34" height="48" source="icons/goal.png"/>
 </tile>
 <tile id="5" type="crate">
  <image width="20" height="20" source="crate.png"/>
 </tile>
 <tile id="6" type="lift">
  <image width="48" height="14" source="lift.png"/>
 </tile>
 <tile id="7" type="spikes">
  <image width="16" height="10" source="spikes.png"/>
 </tile>
</tileset>
